"""The saved model, allele matching, scoring and accuracy."""
