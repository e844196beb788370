import assert from "node:assert/strict";
import { test } from "node:test";
import { AzureInventoryClient } from "../../../../hooks/clients/azure/skus-and-quota";
import { imageReferenceOf, newestImageAmong } from "../../../../model/azure/node-image";
import { location, scaleSet, vm } from "../../../sandbox/azure/bodies";
import { connected } from "./connected";

const OLD = "Canonical:ubuntu-24_04-lts:server:24.04.202606060";
const RECENT = "Canonical:ubuntu-24_04-lts:server:24.04.202611170";
const WITHDRAW = { kind: "fault", fault: "withdraw-images" };

test("an old image is withdrawn once twenty newer ones exist, and the newest one is offered", async (t) => {
  const { azure, arm } = await connected(t);
  const inventory = new AzureInventoryClient(arm);
  const offered = (...images) => Promise.all(images.map((image) => inventory.offersImage(location, image)));
  assert.deepEqual(await offered(OLD, RECENT, `${RECENT}1`), [true, true, false]);
  assert.equal(newestImageAmong(OLD, await inventory.imageVersions(location, OLD)), RECENT);
  await azure.azure.control(WITHDRAW);
  const newest = newestImageAmong(OLD, await inventory.imageVersions(location, OLD));
  assert.deepEqual(await offered(OLD, RECENT, newest), [false, true, true]);
  assert.match(newest, /:24\.04\.202701160$/);
});

test("a plan that Azure does not know has no versions, and neither has a gallery's image", async (t) => {
  const inventory = new AzureInventoryClient((await connected(t)).arm);
  for (const image of [OLD.replace("server", "desktop"), "/CommunityGalleries/g/images/i/versions/1.0.0"])
    assert.equal(newestImageAmong(image, await inventory.imageVersions(location, image)), undefined);
});

test("versions are compared as numbers", () => {
  assert.equal(newestImageAmong("a:b:c:latest", ["9.10.0", "10.2.1", "10.02.10", "10.2.9"]), "a:b:c:10.02.10");
});

test("with its image withdrawn no VM is built, and a scale set can shrink but not grow", async (t) => {
  const { azure, cloud } = await connected(t);
  const [set, master] = [scaleSet(2), vm("m")];
  for (const { storageProfile } of [set.virtualMachineProfile, master])
    storageProfile.imageReference = imageReferenceOf(OLD);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", set);
  await azure.azure.control(WITHDRAW);
  await assert.rejects(azure.createVm("m", master), { code: "ImageVersionDeprecated" });
  await assert.rejects(cloud.setCapacity({ name: "set", capacity: 3 }), {
    kind: "image-unavailable",
    remedy: /baton bump image/,
  });
  await (
    await cloud.deleteInstance({ scaleSet: "set", instanceId: "0" }, { name: "w" })
  )();
  assert.equal((await cloud.listInstances("set")).length, 1);
});
