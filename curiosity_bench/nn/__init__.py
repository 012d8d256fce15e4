"""Network parts that agents and rewards share."""
