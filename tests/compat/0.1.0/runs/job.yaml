input: in
output: out
stages: [gaussian: 1, invert]
