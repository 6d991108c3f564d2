"""Compiled code. It trusts its arguments: the layers above check them."""
