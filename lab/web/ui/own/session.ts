// One import, in a Python of its own: ending it stops any work and gives back all its memory.
import { signal } from "@preact/signals";
import { messageOf } from "../../errors";
import {
  type Built,
  DEFAULT_OPTIONS,
  IMAGE_SUFFIXES,
  MAX_PAGE_BYTES,
  type Options,
  type Report,
} from "../../generated/own";
import { Python } from "../../python/python";
import { decodeImages } from "./decode";
import { pathOf } from "./dropped";

const BRIDGE = "depthlab.data.own.bridge";
/** After a smaller import there is little memory to give back, and the next one starts at once. */
const SMALL_BYTES = 1_000_000;

export interface DatasetFiles {
  name: string;
  files: Record<string, Blob>;
}

export interface Work {
  text: string;
  done?: number;
  total?: number;
}

export class ImportSession {
  readonly options = signal(DEFAULT_OPTIONS);
  readonly report = signal<Report | null>(null);
  readonly work = signal<Work | null>(null);
  readonly files = signal<File[]>([]);
  readonly testFiles = signal<File[]>([]);
  private readonly python = new Python();
  /** Whether Python holds the present files. */
  private begun = false;
  private latest = 0;
  private queue: Promise<unknown> = Promise.resolve();

  /** Start Python while the user is still choosing a file. */
  warmUp(): void {
    this.call("warm_up").catch(() => {});
  }

  open(files: File[], testFiles: File[] = []): void {
    if (files !== this.files.value)
      [this.options.value, this.report.value] = [DEFAULT_OPTIONS, null];
    [this.files.value, this.testFiles.value, this.begun] = [files, testFiles, false];
    void this.request(false);
  }

  change(options: Partial<Options>): void {
    this.options.value = { ...this.options.value, ...options };
    void this.request(false);
  }

  /** The dataset file; or nothing, and then the report says why. */
  async build(): Promise<DatasetFiles | undefined> {
    const built = (await this.request(true))?.built;
    return built ? asBlobs(built) : undefined;
  }

  /** Verify a .dlab file made earlier. */
  async check(file: File): Promise<DatasetFiles> {
    checkSize([file]);
    const checking = this.call<Built>("check_dataset_file", file.name, file);
    return asBlobs(await this.during(`Checking ${file.name}`, checking));
  }

  during<T>(text: string, task: Promise<T>): Promise<T> {
    this.work.value = { text };
    return task.finally(() => {
      this.work.value = null;
    });
  }

  close(): void {
    this.latest++;
    const bytes = [...this.files.value, ...this.testFiles.value].reduce((n, f) => n + f.size, 0);
    if (this.work.value || bytes > SMALL_BYTES) this.python.terminate();
    [this.files.value, this.testFiles.value] = [[], []];
    [this.report.value, this.work.value] = [null, null];
  }

  /** Requests run one by one, and one that a later request has overtaken is dropped. */
  private request(build: boolean): Promise<Report | undefined> {
    const number = ++this.latest;
    this.work.value = { text: build ? "Making the dataset" : "Reading" };
    const answer = this.queue.then(async () => {
      if (number !== this.latest) return;
      const report = await this.ask(build).catch((error): Report => {
        this.begun = false;
        return { columns: [], preview: null, built: null, problem: messageOf(error), option: "" };
      });
      if (number !== this.latest) return;
      [this.report.value, this.work.value] = [{ ...report, built: null }, null];
      return report;
    });
    this.queue = answer;
    return answer;
  }

  private async ask(build: boolean): Promise<Report> {
    const files = [...this.files.value, ...this.testFiles.value];
    if (!this.begun) {
      checkSize(files.filter((file) => !isImage(file)));
      const given = files.map((file, index) => ({
        path: pathOf(file),
        size: file.size,
        content: isImage(file) ? null : file,
        pool: index < this.files.value.length ? null : "test",
      }));
      this.begun = true;
      await this.call("begin", given);
    }
    const decode = (images: Array<number | Uint8Array<ArrayBuffer>>) => {
      // Slices of one Blob, because making a Blob takes as long as decoding a small image.
      const joined = new Blob(images.filter((each) => typeof each !== "number"));
      let end = 0;
      const blobs = images.map((each) => {
        if (typeof each === "number") return files[each];
        end += each.length;
        return joined.slice(end - each.length, end);
      });
      return decodeImages(blobs);
    };
    const progress = (done: number, total: number) => {
      if (this.work.value) this.work.value = { ...this.work.value, done, total };
    };
    return this.call("report", this.options.value, build, decode, progress);
  }

  private call<T>(name: string, ...args: unknown[]): Promise<T> {
    return this.python.call(`${BRIDGE}.${name}`, args, { packages: ["numpy"] });
  }
}

function isImage(file: File): boolean {
  return IMAGE_SUFFIXES.some((suffix) => file.name.toLowerCase().endsWith(suffix));
}

function checkSize(files: File[]): void {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes <= MAX_PAGE_BYTES) return;
  const [size, limit] = [bytes, MAX_PAGE_BYTES].map((count) => count.toLocaleString("en"));
  throw new Error(
    `${size} bytes are more than the page's limit of ${limit}. ` +
      "Give the images as a folder, or make a dataset file with the command depthlab data",
  );
}

function asBlobs({ name, files }: Built): DatasetFiles {
  const blobs = Object.entries(files).map(([file, content]) => [file, new Blob([content])]);
  return { name, files: Object.fromEntries(blobs) };
}
