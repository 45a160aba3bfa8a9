"""The best return with perfect recall of observations, actions and rewards."""
