"""The screens that the top bar switches between."""
