"""Learning from patients: screening, discretisation, bases, priors and the input network."""
