/**
 * Landmarks by regressing Local Binary Features, in browsers and Node.
 *
 * Coordinates are pixels, x right and y down, with (0, 0) the centre of the first pixel.
 * Only `load` is asynchronous. Each worker loads a model of its own.
 */

/** Opens the model. By default both files lie beside this module. */
export function load(files?: { wasm?: FileSource; model?: FileSource }): Promise<Model>;

/** A URL, in Node also a path, or the file's contents. */
type FileSource = string | URL | ArrayBuffer | ArrayBufferView;

/** A byte for each channel. Alpha is ignored. Of a YUV frame, give the Y plane as "grey". */
export type Format = "grey" | "rgb" | "bgr" | "rgba" | "bgra";

/** Rows of pixels, the top one first. `ImageData` is such an object. */
export interface Pixels {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
  /** By default "grey", "rgb" or "rgba", as the data's length tells. */
  readonly format?: Format;
  /** Bytes from one row to the next, if rows have gaps. */
  readonly stride?: number;
}

/** Where the DOM's types are known: a video, canvas, image, bitmap or video frame. */
type Drawable = typeof globalThis extends { OffscreenCanvasRenderingContext2D: { prototype: infer C } }
  ? C extends { createPattern(image: infer Source, repetition: null): unknown }
    ? Source
    : never
  : never;

export type Picture = Pixels | Drawable;

/** What the calls do first with a picture. For a video, it often takes longer than all the rest. */
export function pixelsOf(picture: Picture): Pixels;

export type Box = [left: number, top: number, right: number, bottom: number];

/** The landmarks of one object. Its arrays are its own: no later call changes them. */
export interface Shape {
  /** x and y by turns. */
  points: Float32Array;
  /** From 0 to 1: the chance that this is the object, and well fitted. */
  score: number;
  /** The tight box of the points. */
  box: Box;
  /** Each point's expected distance from the truth. */
  errors: Float32Array;
  /** The chance that each point can be seen. */
  visible: Float32Array;
  /** x and y of the two centres, in the order of the eyes, if the model has irises. */
  irises: Float32Array | null;
  /** For 68-point faces, in degrees: nose to the image's right, nose up, and clockwise. */
  pose: { yaw: number; pitch: number; roll: number } | null;
  /** Whether the object is the mirror image of the model's, as one wing is of the other. */
  mirrored: boolean;
  /** From a tracker: the same for as long as the object is followed. */
  id: number | null;
}

export interface FindOptions {
  /** The sizes to return. A size is the root of a box's area. */
  minSize?: number;
  maxSize?: number;
  /** Leave out shapes that score lower. */
  minScore?: number;
  /** Look in all directions at every size. */
  anyRotation?: boolean;
  /** Return only so many, the largest, and stop the search once it has them. */
  limit?: number;
}

export interface TrackerOptions {
  /** For frames without a time. By default 25. */
  fps?: number;
  /** Filter jitter. By default true. */
  smooth?: boolean;
  /** The smallest object to look for. */
  minSize?: number;
  /** Leave out shapes that score lower. */
  minScore?: number;
  /** Skip nothing where the picture seems not to have changed. */
  thorough?: boolean;
}

export interface Model {
  readonly names: readonly string[];
  /** Lines to draw, as numbers of landmarks. A closed one ends with its first. */
  readonly outlines: readonly (readonly number[])[];
  readonly hasIrises: boolean;
  readonly hasPose: boolean;
  /** The model's terms of use. */
  readonly terms: string;

  /** Finds the objects and fits them. The best comes first. */
  find(image: Picture, options?: FindOptions): Shape[];
  /** Fits the object in `box`. */
  align(image: Picture, box: ArrayLike<number>): Shape;
  /** A tracker for one video, which reports up to 128 objects at once. */
  tracker(options?: TrackerOptions): Tracker;
  /** A black image in the model's own memory. Calls read it in place, and copy any other. */
  createImage(width: number, height: number, format?: Format): SharedImage;
}

export interface Tracker {
  /** The shapes in the next frame, by rising id. `time` is the frame's, in seconds. */
  update(frame: Picture, time?: number): Shape[];
  /** Forgets all objects, as after a seek. */
  reset(): void;
  /** Frees its memory now, rather than when it is collected. */
  close(): void;
}

export interface SharedImage extends Pixels {
  /** Write the pixels here. Do not keep this view: any call can move the memory under it. */
  readonly data: Uint8Array;
  /** Frees its memory now, rather than when it is collected. */
  close(): void;
}

export class LbfError extends Error {
  readonly code:
    | "NOT_LOADED"
    | "BAD_MODEL"
    | "OTHER_BUILD"
    | "BAD_ARGUMENT"
    | "BAD_IMAGE"
    | "BAD_BOX"
    | "TOO_LARGE"
    | "CROWDED";
}

export {};
