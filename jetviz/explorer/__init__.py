"""The Panel app: one state object, and the views that draw it."""
