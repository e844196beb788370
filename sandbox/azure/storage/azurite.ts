import { spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { BlobServiceClient, StorageSharedKeyCredential } from "@azure/storage-blob";

/**
 * Azurite learns its accounts only when it starts. So it starts with spare ones, which are given to the storage
 * accounts that are created later.
 */
export const SLOTS = Array.from({ length: 250 }, (_, index) => `slot${index}`);

const OPTIONS = [
  "--blobHost",
  "127.0.0.1",
  "--blobPort",
  "0",
  "--silent",
  "--skipApiVersionCheck",
  "--disableTelemetry",
];

/** Microsoft's blob emulator, on loopback. It starts when it is first needed. */
export class Azurite {
  readonly key = randomBytes(64).toString("base64");
  private child: ChildProcess | undefined;
  private listening: Promise<number> | undefined;

  constructor(
    private readonly command: readonly string[],
    private readonly folder: string,
  ) {}

  port(): Promise<number> {
    return (this.listening ??= this.start());
  }

  async createContainer(slot: string, name: string): Promise<void> {
    await (await this.client(slot)).getContainerClient(name).createIfNotExists();
  }

  async deleteContainer(slot: string, name: string): Promise<void> {
    await (await this.client(slot)).getContainerClient(name).deleteIfExists();
  }

  async empty(slot: string): Promise<void> {
    if (!this.listening) return;
    for await (const { name } of (await this.client(slot)).listContainers()) await this.deleteContainer(slot, name);
  }

  async stop(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
  }

  private async client(slot: string): Promise<BlobServiceClient> {
    const url = `http://127.0.0.1:${await this.port()}/${slot}`;
    return new BlobServiceClient(url, new StorageSharedKeyCredential(slot, this.key));
  }

  private start(): Promise<number> {
    const [program = "", ...leading] = this.command;
    mkdirSync(this.folder, { recursive: true });
    const child = spawn(program, [...leading, ...OPTIONS, "--inMemoryPersistence"], {
      cwd: this.folder,
      env: { ...process.env, AZURITE_ACCOUNTS: SLOTS.map((slot) => `${slot}:${this.key}`).join(";") },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.child = child;
    return new Promise((resolve, reject) => {
      child.on("error", reject);
      child.on("exit", (code) => reject(new Error(`Azurite exited with code ${code}.`)));
      createInterface(child.stdout).on("line", (line) => {
        const port = /listens on \S+:(\d+)/.exec(line)?.[1];
        if (port) resolve(Number(port));
      });
    });
  }
}
