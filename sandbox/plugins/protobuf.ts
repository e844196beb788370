import { createRequire } from "node:module";

// Messages must come from the same copy of the protobuf runtime as Pulumi's generated stubs.
const requireAsPulumi = createRequire(require.resolve("@pulumi/pulumi/proto/plugin_pb"));

export const { Struct } = requireAsPulumi(
  "google-protobuf/google/protobuf/struct_pb",
) as typeof import("google-protobuf/google/protobuf/struct_pb");
export const { Empty } = requireAsPulumi(
  "google-protobuf/google/protobuf/empty_pb",
) as typeof import("google-protobuf/google/protobuf/empty_pb");
export const { Any } = requireAsPulumi(
  "google-protobuf/google/protobuf/any_pb",
) as typeof import("google-protobuf/google/protobuf/any_pb");
