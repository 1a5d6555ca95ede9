"""Which samples and variants go into a fit."""
