"""HEXQ's exits and three graph-based methods of subgoal discovery, on one state graph."""
