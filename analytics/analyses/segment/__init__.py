"""Named segments that keep their ids from one night to the next."""
