"""What estimators stand on: profiles of counts, compiled rules, and the states of each length."""
