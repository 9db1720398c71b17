// Points and lines in WebGL.
'use strict';

// A point is `position`; a line's end is `position + reach * offset`, so that cameras can be
// resized.
const VERTEX_SHADER = `
  attribute vec3 position, offset;
  attribute vec4 color;
  uniform mat3 axes;
  uniform vec3 eye;
  uniform vec2 zoom, sizes;
  uniform float near, size, reach, errorScale;
  uniform vec4 ink;
  varying vec4 shade;
  void main() {
    vec3 seen = (position - eye + reach * offset) * axes;
    gl_Position = vec4(zoom * seen.xy, seen.z - 2.0 * near, seen.z);
    gl_PointSize = clamp(size / seen.z, sizes.x, sizes.y);
    float error = 2.0 * min(color.a * errorScale, 1.0);
    vec3 ramp = mix(vec3(0.95, 0.9, 0.55), error < 1.0 ? vec3(0.2, 0.55, 0.85) : vec3(0.95, 0.25, 0.2),
                    abs(error - 1.0));
    shade = ink.a > 0.0 ? ink : vec4(errorScale > 0.0 ? ramp : 0.08 + 0.92 * color.rgb, 1.0);
  }`;
const FRAGMENT_SHADER = `
  precision mediump float;
  varying vec4 shade;
  void main() { gl_FragColor = shade; }`;

class ScenePainter {
  #gl;
  #program;
  #buffers = new Map();

  /** Null if the browser has no WebGL. */
  static on(canvas) {
    // The picture is kept between frames, so that each can add points to it.
    const gl = canvas.getContext('webgl', {preserveDrawingBuffer: true, alpha: false});
    return gl && new ScenePainter(gl);
  }

  constructor(gl) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of [
             [gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.bindAttribLocation(this.#program, 0, 'position');
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(15 / 255, 19 / 255, 24 / 255, 1);
  }

  /** Points as the report stores them, or the ends of lines as six floats each. */
  upload(name, array) {
    const gl = this.#gl;
    gl.deleteBuffer(this.#buffers.get(name)?.buffer ?? null);
    this.#buffers.set(name, {buffer: gl.createBuffer(), length: array.length});
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers.get(name).buffer);
    gl.bufferData(gl.ARRAY_BUFFER, array, gl.STATIC_DRAW);
  }

  /** Clears the picture. `uniforms` are the shader's, as arrays. */
  begin(uniforms) {
    const gl = this.#gl;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const [name, values] of Object.entries(uniforms)) this.#set(name, values);
  }

  drawPoints(name, first, pointCount) {
    const gl = this.#gl;
    if (pointCount === 0) return;
    this.#bind(name, POINT_BYTES, 'color', [4, gl.UNSIGNED_BYTE, true]);
    this.#set('ink', [0, 0, 0, 0]);
    gl.drawArrays(gl.POINTS, first, pointCount);
  }

  drawLines(name, ink, first = 0, endCount = this.#buffers.get(name).length / 6) {
    const gl = this.#gl;
    if (endCount === 0) return;
    this.#bind(name, 24, 'offset', [3, gl.FLOAT, false]);
    this.#set('ink', ink);
    gl.drawArrays(gl.LINES, first, endCount);
  }

  #set(name, values) {
    const place = this.#gl.getUniformLocation(this.#program, name);
    if (values.length === 9)
      this.#gl.uniformMatrix3fv(place, false, values);
    else
      this.#gl[`uniform${values.length}fv`](place, values);
  }

  /** Each vertex is a position, and then the attribute `second` in that format. */
  #bind(name, stride, second, format) {
    const gl = this.#gl;
    const place = (attribute) => gl.getAttribLocation(this.#program, attribute);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers.get(name).buffer);
    for (const attribute of ['color', 'offset']) gl.disableVertexAttribArray(place(attribute));
    for (const attribute of ['position', second]) gl.enableVertexAttribArray(place(attribute));
    gl.vertexAttribPointer(place('position'), 3, gl.FLOAT, false, stride, 0);
    gl.vertexAttribPointer(place(second), ...format, stride, 12);
  }
}
