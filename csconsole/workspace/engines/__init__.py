"""Starting, reloading and looking at engines, wherever they run."""
