"""Learning curves and analytic projections: functions of numbers alone."""
