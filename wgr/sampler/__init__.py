"""The Gibbs sampler: a response, priors and one sweep. It writes no file."""
