import { z } from "zod";
import { ArmError } from "./errors";

/** Clients send back what they read. Azure ignores such fields, so they are dropped. */
export const readOnly = z
  .unknown()
  .transform(() => undefined)
  .optional();

export const reference = z.strictObject({ id: z.string().startsWith("/subscriptions/") });
export const zones = z.array(z.enum(["1", "2", "3"])).optional();
export const port = z.int().min(1).max(65535);

export const tags = z
  .record(z.string().regex(/^[^<>%&\\?/]{1,512}$/), z.string().max(256))
  .refine((all) => Object.keys(all).length <= 50, "A resource can have 50 tags at most");

export const childEnvelope = { id: readOnly, name: readOnly, type: readOnly, etag: readOnly };

export const envelope = {
  ...childEnvelope,
  systemData: readOnly,
  location: z
    .string()
    .min(1)
    .transform((location) => location.replaceAll(" ", "").toLowerCase()),
  tags: tags.optional(),
};

export function properties<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape & { provisioningState: typeof readOnly; resourceGuid: typeof readOnly }, z.core.$strict> {
  return z.strictObject({ ...shape, provisioningState: readOnly, resourceGuid: readOnly });
}

/** The envelope of an item in one of a resource's own lists. */
export const itemEnvelope = { ...childEnvelope, name: z.string().min(1) };

/** Children that are also resources. Their own kind checks the rest. */
export const inlineChildren = z.array(z.looseObject({ name: z.string().min(1) })).optional();

export function parseBody<Body>(schema: z.ZodType<Body>, body: unknown): Body {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => `${issue.path.join(".") || "body"}: ${issue.message}`);
  throw new ArmError(400, "InvalidRequestContent", `The request's content is invalid. ${problems.join("; ")}`, {
    target: result.error.issues[0]?.path.join("."),
  });
}
