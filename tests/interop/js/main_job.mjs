// Reserves GPUs, buys a block that starts today and launches into both, with the JavaScript SDK as it comes.
// Takes the path of berth and the URL at which it can move the clock. Prints what it then sees, as JSON.
import { execFileSync } from "node:child_process";
import process from "node:process";
import { EC2, paginateDescribeInstances } from "@aws-sdk/client-ec2";

const ec2 = new EC2({ region: "us-east-1", maxAttempts: 1 });
const InstanceType = "p5.48xlarge";
const InstancePlatform = "Linux/UNIX";

const launch = (count, { CapacityReservationId }, more) =>
  ec2.runInstances({
    ImageId: "ami-0123456789abcdef0",
    InstanceType,
    MinCount: count,
    MaxCount: count,
    CapacityReservationSpecification: { CapacityReservationTarget: { CapacityReservationId } },
    ...more,
  });

const { CapacityReservation: reservation } = await ec2.createCapacityReservation({
  InstanceType,
  InstancePlatform,
  InstanceCount: 2,
  AvailabilityZone: "us-east-1b",
  TagSpecifications: [{ ResourceType: "capacity-reservation", Tags: [{ Key: "note", Value: '<&"> é' }] }],
});
await launch(2, reservation);

const { CapacityBlockOfferings: offerings } = await ec2.describeCapacityBlockOfferings({
  InstanceType,
  InstanceCount: 4,
  CapacityDurationHours: 24,
});
const { CapacityReservation: block } = await ec2.purchaseCapacityBlock({
  CapacityBlockOfferingId: offerings[0].CapacityBlockOfferingId,
  InstancePlatform,
});
const [berth, url] = process.argv.slice(2);
execFileSync(berth, ["admin", "clock", "--set", block.StartDate.toISOString(), "--endpoint-url", url]);
await launch(4, block, { InstanceMarketOptions: { MarketType: "capacity-block" } });

const states = [];
for await (const page of paginateDescribeInstances({ client: ec2, pageSize: 5 }, {})) {
  states.push(
    ...page.Reservations.flatMap((batch) => batch.Instances.map((instance) => instance.State.Name)),
  );
}
const refusal = await launch(1, reservation).catch((error) => error.name);
process.stdout.write(JSON.stringify({ states, refusal, tags: reservation.Tags }));
