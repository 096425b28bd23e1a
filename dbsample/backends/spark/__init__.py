"""Spark, in the caller's session or over Spark Connect. Only API that both have is used."""
