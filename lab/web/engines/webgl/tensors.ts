// TensorFlow.js's WebGL backend on a context of our own. A lost context or a failed allocation
// goes on silently with zeros, so every read asks the context whether all is well.
import { MathBackendWebGL } from "@tensorflow/tfjs-backend-webgl/dist/backend_webgl";
import { setWebGLContext } from "@tensorflow/tfjs-backend-webgl/dist/canvas_util";
import { GPGPUContext } from "@tensorflow/tfjs-backend-webgl/dist/gpgpu_context";
import { TextureManager } from "@tensorflow/tfjs-backend-webgl/dist/texture_manager";
import { env, type TensorInfo } from "@tensorflow/tfjs-core";
import type { Program } from "./programs";

export type Matrix = TensorInfo;
export type Uniforms = Record<string, number | boolean | number[]>;

export class Tensors {
  /** The most rows or columns of a matrix. */
  readonly maxSide: number;
  private readonly backend: MathBackendWebGL;

  constructor(private readonly gl: WebGL2RenderingContext) {
    setWebGLContext(2, gl);
    env().set("WEBGL_USE_SHAPES_UNIFORMS", true);
    this.maxSide = 2 * env().getNumber("WEBGL_MAX_TEXTURE_SIZE");
    this.backend = new MathBackendWebGL(new GPGPUContext(gl));
  }

  get lost(): boolean {
    return this.gl.isContextLost();
  }

  /** Sent to the device when it is first used. */
  matrix(rows: number, columns: number, values = new Float32Array(rows * columns)): Matrix {
    return this.backend.makeTensorInfo([rows, columns], "float32", values);
  }

  run(program: Program, outputShape: number[], inputs: Matrix[], uniforms: Uniforms): Matrix {
    const values = program.customUniforms?.map(({ name }) => [uniforms[name]].flat().map(Number));
    const sized = { ...program, outputShape };
    return this.backend.runWebGLProgram(sized, inputs, "float32", values, true);
  }

  /** Blocks the worker, which has nothing else to do, and so cannot hang on a fence that is lost. */
  read(matrix: Matrix): Float32Array {
    return this.backend.readSync(matrix.dataId) as Float32Array;
  }

  retain(matrix: Matrix): Matrix {
    this.backend.incRef(matrix.dataId);
    return matrix;
  }

  release(...matrices: Matrix[]): void {
    for (const { dataId } of matrices) this.backend.disposeData(dataId);
  }

  flush(): void {
    this.gl.flush();
  }

  /** The result of `work`, unless the context had a fault meanwhile. */
  async checked<T>(work: () => T): Promise<T> {
    try {
      this.throwAnyFault();
      const result = work();
      this.throwAnyFault();
      return result;
    } catch (error) {
      // What TensorFlow.js throws then names only a symptom.
      this.throwAnyFault();
      throw error;
    }
  }

  /** Free every texture, those kept for reuse too. For when no model is left. */
  clear(): void {
    const { backend } = this;
    backend.getTextureManager().dispose();
    // TensorFlow.js 4.22 has no other way to empty the pool and keep the compiled programs.
    Object.assign(backend, { textureManager: new TextureManager(backend.gpgpu) });
  }

  private throwAnyFault(): void {
    const code = this.gl.getError();
    if (this.lost) throw new Error("the WebGL context was lost");
    if (code === this.gl.OUT_OF_MEMORY) throw new Error("the GPU ran out of memory");
    if (code !== this.gl.NO_ERROR) throw new Error(`WebGL reported error 0x${code.toString(16)}`);
  }
}
