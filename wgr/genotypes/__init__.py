"""The packed 2-bit matrix and every kernel that knows its bit layout."""
