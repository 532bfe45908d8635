"""Widgets that draw their own lines. Outside text reaches the terminal only through `cells`."""
