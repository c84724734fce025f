"""From a reply to a new version of a file, by one policy for all languages. Start with parts.py."""
