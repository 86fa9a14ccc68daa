"""`vj.AdaBoost` and `vj boost`: the booster on tables of numbers."""
