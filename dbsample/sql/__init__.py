"""SQLAlchemy Core builders, shared by every engine."""
