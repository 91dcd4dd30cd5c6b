// Shards to examples, in a worker. The format is defined in depthlab/data/shards.py.
import type { Examples } from "../engines/engine";
import { type Manifest, SHARD_HEADER_BYTES, type Shard } from "../generated/core";
import { shapeOf } from "../run/network";
import type { PoolName } from "../run/spec";
import { bytesOf, sha256 } from "../sha256";

export interface Selection extends Examples {
  /** In the original file. */
  indices: Uint32Array;
  /** SHA-256 of the features and then the labels. */
  hash: string;
}

/** The page's side of a dataset: it fetches each shard once for all workers. */
export interface ShardSource {
  read(shard: Shard): Promise<Blob>;
  /** Forget bytes that turned out to be wrong. */
  discard(shard: Shard): Promise<void> | void;
}

// The latest selection from each pool: the runs of a plan nearly always share them.
const latest = new Map<PoolName, { key: string; selection: Selection }>();

export class Dataset {
  constructor(
    readonly manifest: Manifest,
    private readonly source: ShardSource,
  ) {}

  /** The first `size` stored examples; or the whole pool, in pool order. */
  async select(name: PoolName, size: number): Promise<Selection> {
    const key = JSON.stringify([size, this.manifest.pools[name]]);
    const known = latest.get(name);
    if (known?.key === key) return known.selection;
    latest.delete(name);
    const selection = await this.assemble(name, size);
    latest.set(name, { key, selection });
    return selection;
  }

  private async assemble(name: PoolName, size: number): Promise<Selection> {
    const pool = this.manifest.pools[name];
    const { inputs, dtype, classes } = shapeOf(this.manifest);
    const features = new (dtype === "uint8" ? Uint8Array : Float32Array)(size * inputs);
    const [labels, indices] = [new Uint16Array(size), new Uint32Array(size)];
    const [featureBytes, rowBytes] = [bytesOf(features), inputs * features.BYTES_PER_ELEMENT];

    const place = async (shard: Shard, first: number) => {
      const raw = await this.unpack(shard, SHARD_HEADER_BYTES + shard.count * (10 + rowBytes));
      const view = new DataView(raw.buffer);
      const positionsAt = SHARD_HEADER_BYTES + 4 * shard.count;
      const featuresAt = positionsAt + 4 * shard.count;
      const labelsAt = featuresAt + rowBytes * shard.count;
      for (let i = 0; i < Math.min(shard.count, size - first); i++) {
        const row = size === pool.size ? view.getUint32(positionsAt + 4 * i, true) : first + i;
        const from = featuresAt + i * rowBytes;
        featureBytes.set(raw.subarray(from, from + rowBytes), row * rowBytes);
        indices[row] = view.getUint32(SHARD_HEADER_BYTES + 4 * i, true);
        labels[row] = view.getUint16(labelsAt + 2 * i, true);
        if (labels[row] >= classes)
          throw new Error(`${shard.file} holds a label that names no class`);
      }
    };
    const placing = [];
    for (let index = 0, first = 0; first < size; first += pool.shards[index++].count) {
      placing.push(place(pool.shards[index], first));
    }
    await Promise.all(placing);
    return { features, labels, indices, hash: await sha256(features, labels) };
  }

  private async unpack(shard: Shard, length: number): Promise<Uint8Array> {
    const packed = await this.source.read(shard);
    const raw = new Uint8Array(length);
    try {
      const reader = packed.stream().pipeThrough(new DecompressionStream("deflate")).getReader();
      for (let at = 0, part = await reader.read(); !part.done; part = await reader.read()) {
        raw.set(part.value, at); // throws once there is more than was promised
        at += part.value.length;
      }
      if ((await sha256(raw)) === shard.sha256) return raw;
    } catch {
      // Bytes that do not unpack are reported as those with a wrong checksum are.
    }
    await this.source.discard(shard);
    throw new Error(`${shard.file} is damaged: it does not match its checksum`);
  }
}
