instance_types:
  - {name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
  - {name: l4.4x, accelerator: L4, accelerators: 4, vcpus: 48, memory_gib: 192}
prices: {p5.48xlarge: 50, a10.8x: 8, l4.4x: 3}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[01-32]", spares: 1}
  - {name: lab, region: us-east-1, zone: us-east-1b, instance_type: a10.8x, nodes: "a[01-14]"}
  - {name: left, region: us-east-1, zone: us-east-1c, instance_type: l4.4x, nodes: "l[1-2]"}
  - {name: right, region: us-east-1, zone: us-east-1c, instance_type: l4.4x, nodes: "r[1-2]"}
  - {name: full, region: us-east-1, zone: us-east-1d, instance_type: l4.4x, nodes: "f[1-3]"}
  - {name: pair, region: us-east-1, zone: us-east-1e, instance_type: l4.4x, nodes: "p[1-2]"}
  - {name: west, region: us-west-2, zone: us-west-2a, instance_type: l4.4x, nodes: "w[1-3]"}
# One order at a time, so that they finish in the same order in every run.
driver: {command: [/bin/sh, -c, '. "$HOME/driver"'], concurrency: 1, timeout: 10m}
