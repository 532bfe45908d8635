"""The plain values and pure rules that every layer shares."""
