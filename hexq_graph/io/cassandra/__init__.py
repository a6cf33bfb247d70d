"""Read Cassandra's text format for MDPs and POMDPs, which pomdp-solve and most POMDP benchmarks use."""
