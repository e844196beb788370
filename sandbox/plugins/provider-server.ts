import { setMaxListeners } from "node:events";
import * as grpc from "@grpc/grpc-js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Status } from "@pulumi/pulumi/proto/status_pb";
import type { JavaScriptValue, Struct as StructMessage } from "google-protobuf/google/protobuf/struct_pb";
import { servePlugin, unary } from "./plugin";
import { Any, Empty, Struct } from "./protobuf";
import { type Difference, PartialFailure, type Provider, type Stored, type Subject } from "./provider";
import type { Properties } from "./values";

const { Kind } = rpc.PropertyDiff;
const DIFF_KINDS = {
  add: [Kind.ADD, Kind.ADD_REPLACE],
  delete: [Kind.DELETE, Kind.DELETE_REPLACE],
  update: [Kind.UPDATE, Kind.UPDATE_REPLACE],
} as const;

export function serveProvider(provider: Provider): void {
  const cancellation = new AbortController();
  setMaxListeners(0, cancellation.signal);
  process.on("exit", () => cancellation.abort());
  servePlugin(ResourceProviderService, providerMethods(provider, cancellation));
}

/** Speaks Pulumi's gRPC protocol for a provider. */
export function providerMethods(provider: Provider, cancellation: AbortController): grpc.UntypedServiceImplementation {
  return {
    getPluginInfo: unary(() => new PluginInfo().setVersion(provider.version)),
    configure: unary((request: rpc.ConfigureRequest) => {
      provider.configure?.(decode(request.getArgs()));
      return new rpc.ConfigureResponse().setAcceptsecrets(provider.acceptsSecrets).setSupportspreview(true);
    }),
    cancel: unary(() => {
      cancellation.abort(new Error("the update was canceled"));
      return new Empty();
    }),
    invoke: unary(async (request: rpc.InvokeRequest) => {
      const result = await provider.invoke(request.getTok(), decode(request.getArgs()), cancellation.signal);
      return new rpc.InvokeResponse().setReturn(encode(result));
    }),
    ...planningMethods(provider),
    ...changingMethods(provider, cancellation.signal),
  };
}

function planningMethods(provider: Provider): grpc.UntypedServiceImplementation {
  return {
    check: unary(async (request: rpc.CheckRequest) => {
      const checked = await provider.check(subjectOf(request), decode(request.getOlds()), decode(request.getNews()));
      const failures = checked.failures.map((each) =>
        new rpc.CheckFailure().setProperty(each.property).setReason(each.reason),
      );
      return new rpc.CheckResponse().setInputs(encode(checked.inputs)).setFailuresList(failures);
    }),
    diff: unary((request: rpc.DiffRequest) =>
      diffResponse(provider.diff(subjectOf(request), decode(request.getOldInputs()), decode(request.getNews()))),
    ),
    read: unary(async (request: rpc.ReadRequest) => {
      const live = await provider.read(
        subjectOf(request),
        stored(request, request.getInputs(), request.getProperties()),
      );
      const response = new rpc.ReadResponse();
      return live
        ? response.setId(live.id).setInputs(encode(live.inputs)).setProperties(encode(live.outputs))
        : response;
    }),
  };
}

function changingMethods(provider: Provider, canceled: AbortSignal): grpc.UntypedServiceImplementation {
  const signalFor = (request: { getTimeout(): number }): AbortSignal => {
    const seconds = request.getTimeout() || provider.defaultTimeoutSeconds;
    if (!seconds) return canceled;
    const timeout = new AbortController();
    setTimeout(() => timeout.abort(new Error(`timed out after ${seconds} s`)), seconds * 1000).unref();
    return AbortSignal.any([canceled, timeout.signal]);
  };
  return {
    create: unary(async (request: rpc.CreateRequest) => {
      const attempt = { preview: request.getPreview(), signal: signalFor(request) };
      const made = await provider.create(subjectOf(request), decode(request.getProperties()), attempt).catch(explain);
      return new rpc.CreateResponse().setId(made.id).setProperties(encode(made.outputs));
    }),
    update: unary(async (request: rpc.UpdateRequest) => {
      const attempt = { preview: request.getPreview(), signal: signalFor(request) };
      const old = stored(request, request.getOldInputs(), request.getOlds());
      const outputs = await provider.update(subjectOf(request), old, decode(request.getNews()), attempt).catch(explain);
      return new rpc.UpdateResponse().setProperties(encode(outputs));
    }),
    delete: unary(async (request: rpc.DeleteRequest) => {
      const old = stored(request, request.getOldInputs(), request.getProperties());
      await provider.delete(subjectOf(request), old, signalFor(request));
      return new Empty();
    }),
  };
}

function diffResponse({ changes, replaces, deleteBeforeReplace }: Difference): rpc.DiffResponse {
  const { DIFF_NONE, DIFF_SOME } = rpc.DiffResponse.DiffChanges;
  const response = new rpc.DiffResponse()
    .setChanges(changes.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList([...new Set(changes.map(({ property }) => property))])
    .setReplacesList([...replaces])
    .setDeletebeforereplace(deleteBeforeReplace)
    .setHasdetaileddiff(true);
  for (const { property, path, kind } of changes) {
    const rpcKind = DIFF_KINDS[kind][replaces.includes(property) ? 1 : 0];
    response.getDetaileddiffMap().set(path, new rpc.PropertyDiff().setKind(rpcKind).setInputdiff(true));
  }
  return response;
}

/** Attaches a partial failure's resource to the error, where the engine looks for it. */
function explain(error: unknown): never {
  if (!(error instanceof PartialFailure)) throw error;
  const failure = new rpc.ErrorResourceInitFailed()
    .setId(error.id)
    .setProperties(encode(error.outputs))
    .setReasonsList([error.message]);
  const detail = new Any();
  detail.pack(failure.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const status = new Status().setCode(grpc.status.UNKNOWN).setMessage(error.message).setDetailsList([detail]);
  const metadata = new grpc.Metadata();
  metadata.add("grpc-status-details-bin", Buffer.from(status.serializeBinary()));
  throw Object.assign(error, { metadata });
}

function subjectOf(request: { getUrn(): string; getType(): string; getName(): string }): Subject {
  return { urn: request.getUrn(), type: request.getType(), name: request.getName() };
}

function stored(request: { getId(): string }, inputs?: StructMessage, outputs?: StructMessage): Stored {
  return { id: request.getId(), inputs: decode(inputs), outputs: decode(outputs) };
}

function decode(struct: StructMessage | undefined): Properties {
  return struct?.toJavaScript() ?? {};
}

function encode(properties: Properties): StructMessage {
  // Through JSON, since a Struct has no `undefined`.
  return Struct.fromJavaScript(JSON.parse(JSON.stringify(properties)) as Record<string, JavaScriptValue>);
}
