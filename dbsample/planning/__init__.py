"""From what was asked for to how it will be done."""
