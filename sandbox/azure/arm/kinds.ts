import { diskKind } from "../compute/disk";
import { instanceKind, instanceNicKind } from "../compute/instance";
import { instanceRunCommandKind, runCommandKind } from "../compute/run-command";
import { scaleSetKind } from "../compute/scale-set";
import { virtualMachineKind } from "../compute/virtual-machine";
import { roleAssignmentKind } from "../identity/role-assignment";
import { roleDefinitionKind } from "../identity/role-definition";
import { userIdentityKind } from "../identity/user-identity";
import { vaultKind } from "../key-vault/vault";
import { loadBalancerKind } from "../network/load-balancer";
import { networkInterfaceKind } from "../network/network-interface";
import { peeringKind } from "../network/peering";
import { natGatewayKind, publicAddressKind } from "../network/public-address";
import { routeTableKind } from "../network/route-table";
import { securityGroupKind, securityRuleKind } from "../network/security-group";
import { subnetKind, virtualNetworkKind } from "../network/virtual-network";
import { blobContainerKind, blobServiceKind, storageAccountKind } from "../storage/account";
import { sameId } from "./ids";
import type { Kind } from "./resource";
import { resourceGroupKind } from "./resource-group";

const KINDS: readonly Kind[] = [
  resourceGroupKind,
  virtualNetworkKind,
  subnetKind,
  peeringKind,
  securityGroupKind,
  securityRuleKind,
  routeTableKind,
  publicAddressKind,
  natGatewayKind,
  loadBalancerKind,
  networkInterfaceKind,
  userIdentityKind,
  roleDefinitionKind,
  roleAssignmentKind,
  storageAccountKind,
  blobServiceKind,
  blobContainerKind,
  vaultKind,
  diskKind,
  virtualMachineKind,
  runCommandKind,
  scaleSetKind,
  instanceKind,
  instanceNicKind,
  instanceRunCommandKind,
];

export function findKind(type: string): Kind | undefined {
  return KINDS.find((kind) => sameId(kind.type, type));
}
