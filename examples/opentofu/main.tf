# Reserves GPUs, launches into the reservation and buys a block, on the fleet in examples/fleet.yaml.
# The endpoint and keys come from the environment: AWS_ENDPOINT_URL and AWS_SHARED_CREDENTIALS_FILE.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "team" { default = "speech" }
variable "reserved" { default = 2 }
variable "block_start" { default = "2027-01-11T11:30:00Z" }

# Set to false once the block is bought: the search fails when its window is sold out or has begun.
variable "search" { default = true }

provider "aws" {
  region = "us-east-1"

  default_tags {
    tags = { team = var.team }
  }
}

resource "aws_ec2_capacity_reservation" "serving" {
  instance_type           = "p5.48xlarge"
  instance_platform       = "Linux/UNIX"
  availability_zone       = "us-east-1b"
  instance_count          = var.reserved
  instance_match_criteria = "targeted"
}

resource "aws_instance" "server" {
  ami           = "ami-0123456789abcdef0"
  instance_type = aws_ec2_capacity_reservation.serving.instance_type

  capacity_reservation_specification {
    capacity_reservation_target {
      capacity_reservation_id = aws_ec2_capacity_reservation.serving.id
    }
  }
}

# The data source fails unless exactly one offering matches, so the range is exactly the block.
data "aws_ec2_capacity_block_offering" "training" {
  count = var.search ? 1 : 0

  instance_type           = "p5.48xlarge"
  instance_count          = 16
  capacity_duration_hours = 168
  start_date_range        = var.block_start
  end_date_range          = timeadd(var.block_start, "168h")
}

resource "aws_ec2_capacity_block_reservation" "training" {
  capacity_block_offering_id = try(data.aws_ec2_capacity_block_offering.training[0].capacity_block_offering_id, "bought")
  instance_platform          = "Linux/UNIX"

  lifecycle {
    # Each search after the purchase gives another id, which would buy another block.
    ignore_changes = [capacity_block_offering_id]

    # So would replacing it, and the provider taints it on purchase: `tofu untaint` it after the first apply.
    prevent_destroy = true
  }
}
