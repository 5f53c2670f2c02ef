prices: {p5.48xlarge: 50}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-3]"}
