"""GECToR (Omelianchuk et al. 2020): correct a sentence by giving each word a tag that edits it, again and again."""
