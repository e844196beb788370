import { documented, ROLLS, section, text } from "./fields";

const label = text(
  /^[!-~]([ -~]{0,62}[!-~])?$/,
  'it must be up to 64 ASCII characters, with no space at either end. Set a new text in quotes, such as "2027-01".',
).optional();

export const keyRotation = section("KeyRotationArgs", {
  certificateAuthority: documented(
    label,
    "Any new text [rotates](keys.md) the three CAs, and all that they have signed.",
    ROLLS,
  ),
  serviceAccountKey: documented(label, "Any new text rotates the key that signs service account tokens.", ROLLS),
  encryptionKey: documented(label, "Any new text rotates the key that encrypts Secrets in etcd.", ROLLS),
  kubeconfig: documented(label, "Any new text revokes the output `kubeconfig`, and issues another."),
});
