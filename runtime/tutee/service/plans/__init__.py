"""Use cases for plans: defining, showing, editing and running them."""
