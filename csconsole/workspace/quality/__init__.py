"""How good the work is: spot checks, trials of edited code, and canaries."""
