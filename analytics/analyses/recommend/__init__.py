"""Items for each user: several sources of candidates, and a ranker that orders them."""
