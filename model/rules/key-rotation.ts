import { KEY_KINDS, keyIdOf, pathOfKind, useOf } from "../spec/key-rotation";
import { type Rule, violation } from "./rule";

export const keyReused: Rule = {
  name: "key-reused",
  description: "No text of baton:keyRotation names a key that has been dropped.",
  severity: "warning",
  needsCluster: true,
  check: ({ spec: { keyRotation = {}, keys } }) =>
    KEY_KINDS.flatMap((kind) => {
      const [text, { ids, former }] = [keyRotation[kind], useOf(keys, kind)];
      if (text === undefined || ids.includes(keyIdOf(text)) || !former.includes(keyIdOf(text))) return [];
      const because =
        "that key has been dropped, and is never used again. So nothing rotates until you set a new text.";
      return violation(pathOfKind(kind), text, because);
    }),
};

export const foreignNode: Rule = {
  name: "foreign-node",
  description: "The CAs rotate only while Baton manages every node.",
  severity: "error",
  needsCluster: true,
  isWaivable: true,
  check: ({ spec, running }) => {
    const node = running?.oldestForeignNode;
    if (!node || useOf(spec.keys, "certificateAuthority").ids.length === 1) return [];
    const path = pathOfKind("certificateAuthority");
    const message =
      `${path} rotates the CAs, but Baton did not build the node ${node.name}, which would lose the API server. ` +
      "Remove each such node first. Or waive foreign-node for it, and join those nodes again afterwards.";
    return [{ path, target: node.name, message }];
  },
};
