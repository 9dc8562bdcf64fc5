"""Similar users: a truncated SVD, then cosine neighbours."""
