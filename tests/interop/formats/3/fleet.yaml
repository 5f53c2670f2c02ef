instance_types:
  - {name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
prices: {p5.48xlarge: 55.04, a10.8x: 9}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-8]"}
  - {name: one, region: us-east-1, zone: us-east-1c, instance_type: p5.48xlarge, nodes: "s1"}
  - {name: lab, region: us-east-1, zone: us-east-1b, instance_type: a10.8x, nodes: "a[1-2]"}
