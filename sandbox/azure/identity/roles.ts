export interface Role {
  /** Whether it allows a call to the resource manager. */
  manages(method: string, path: string): boolean;
  readonly blobs?: "read" | "write";
}

const readsStorage = (method: string, path: string): boolean => method === "GET" && /\/containers\b/i.test(path);

/** The built-in roles that the sandbox knows, by their ids on Azure. */
export const ROLES: Readonly<Record<string, Role>> = {
  // Owner
  "8e3af657-a8ff-443c-a75c-2fe8c4bcb635": { manages: () => true },
  // Contributor
  "b24988ac-6180-42a0-ab88-20f7382dd24c": {
    manages: (method, path) => method === "GET" || !/\/Microsoft\.Authorization\//i.test(path),
  },
  // Network Contributor
  "4d97b98b-1d4f-4787-a291-c67834d212e7": {
    manages: (method, path) =>
      /\/providers\/Microsoft\.Network\/(?!.*\/providers\/)/i.test(path) ||
      (method === "GET" && !/\/providers\//i.test(path)),
  },
  // Reader
  "acdd72a7-3385-48ef-bd42-f606fba81ae7": { manages: (method) => method === "GET" },
  // Storage Blob Data Owner, Contributor and Reader
  "b7e6dc6d-f1e8-4753-8033-0f276bb0955b": { manages: readsStorage, blobs: "write" },
  "ba92f5b4-2d11-453d-a403-e96b0029c9fe": { manages: readsStorage, blobs: "write" },
  "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1": { manages: readsStorage, blobs: "read" },
};
