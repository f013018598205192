// The browser's half of the explorer: it draws frames, steps and plays through them, and follows the pointer.
// Python's half is canvas.py and app.py. They talk through the properties of `channel`.

const KEPT_FRAMES = 96
const PLAY_INTERVAL_MS = 100
const $ = (id) => document.getElementById(id)
const clamp = (value, low, high) => Math.min(high, Math.max(low, value))
const columns = (rows, names) => Object.fromEntries(names.map((name, n) => [name, rows.map((row) => row[n])]))
const segments = (rows) => columns(rows.map(([a, b, c, d]) => [a, -b, c, -d]), ["x0", "y0", "x1", "y1"])
const element = (tag, text, properties = {}) => Object.assign(document.createElement(tag), {textContent: text}, properties)

function decode({drawing, values}, palettes) {
  const {Uint32NDArray} = Bokeh.require("core/util/ndarray")
  const frame = JSON.parse(drawing)
  let offset = 0
  for (const picture of frame.pictures) {
    const [low, high, name] = picture.scale
    const palette = palettes[name], size = picture.shape[0] * picture.shape[1], gain = 256 / (high - low)
    const numbers = new Float32Array(values.buffer, values.byteOffset + 4 * offset, size)
    const colours = new Uint32Array(size)
    for (let n = 0; n < size; n++) {
      if (!Number.isNaN(numbers[n])) colours[n] = palette[clamp((numbers[n] - low) * gain, 0, 255) | 0]
    }
    Object.assign(picture, {numbers, colours: new Uint32NDArray(colours.buffer, picture.shape)})
    offset += size
  }
  return frame
}

class Player {
  frames = new Map()
  scene = null
  shown = null
  asked = null
  playing = null
  direction = {start: 1, step: 1}
  lastMoved = "start"
  messages = 0

  constructor(parts) {
    Object.assign(this, parts)
    const follow = (name, handler) => this.channel.properties[name].change.connect(() => handler(this.channel[name]))
    follow("scene", (scene) => this.enter(scene))
    follow("frame", (frame) => this.receive(frame))
    follow("file", save)
    new ResizeObserver(() => this.resize()).observe($("sheet"))
    for (const name of ["start", "step"]) {
      $(name).oninput = () => this.move(name, $(name).valueAsNumber)
      $(`${name}-number`).onchange = (event) => this.choose({[name]: event.target.value})
      $(`play-${name}`).onclick = () => this.play(name)
    }
    this.enter(this.channel.scene)
  }

  // The count makes a repeated message a change, which Bokeh would otherwise drop.
  send(name, message) { this.channel[name] = JSON.stringify([this.messages++, message]) }
  choose(changes) { this.send("choice", changes) }
  key({start, step}) { return `${start}/${step}` }
  get position() { return {start: this.scene.start, step: this.scene.step} }

  enter(text) {
    const scene = JSON.parse(text)
    if (scene.id !== this.scene?.id) this.forget()
    if (scene.page !== this.scene?.page) this.play(null)
    this.scene = scene
    Object.assign(document.body.dataset, {page: scene.page, images: scene.images, start: scene.hasStart, step: scene.hasStep})
    $("start").max = scene.lastStart
    $("step").max = scene.horizon
    this.resize()
    this.update()
  }

  forget() {
    this.frames.clear()
    this.asked = null
  }

  resize() {
    const size = [$("sheet").clientWidth, $("sheet").clientHeight]
    if (!size[0] || `${size}` === `${this.size}`) return
    this.size = size
    this.forget()
    this.plot.y_range.setv({start: -size[1], end: 0})
    this.update()
  }

  limits(name) { return name === "start" ? [0, this.scene.lastStart] : [1, this.scene.horizon] }

  move(name, value) {
    value = clamp(value, ...this.limits(name))
    if (value === this.scene[name] || !(name === "start" ? this.scene.hasStart : this.scene.hasStep)) return
    this.direction[name] = Math.sign(value - this.scene[name])
    this.lastMoved = name
    this.scene[name] = value
    this.update()
    this.send("position", this.position)
  }

  play(name) {
    clearInterval(this.timer)
    this.playing = this.playing === name ? null : name
    for (const other of ["start", "step"]) $(`play-${other}`).ariaPressed = other === this.playing
    if (!this.playing) return
    this.timer = setInterval(() => {
      // Playing waits for a slow model, so it never skips a frame.
      if (this.scene.images && !this.frames.has(this.key(this.position))) return
      const [first, last] = this.limits(name)
      this.move(name, this.scene[name] < last ? this.scene[name] + 1 : first)
      this.direction[name] = 1
    }, PLAY_INTERVAL_MS * (name === "step" ? 2.5 : 1))
  }

  // The frames that the visitor is likely to want next, likeliest first.
  *neighbours() {
    const names = this.scene.hasStep ? [this.lastMoved, this.lastMoved === "start" ? "step" : "start"] : ["start"]
    for (const distance of [1, -1, 2, 3, -2, 4]) {
      for (const name of names) {
        const value = this.scene[name] + distance * this.direction[name]
        if (value === clamp(value, ...this.limits(name))) yield {...this.position, [name]: value}
      }
    }
  }

  update() {
    for (const name of ["start", "step"]) $(name).value = $(`${name}-number`).value = this.scene[name]
    if (!this.scene.images || !this.size) return
    const frame = this.frames.get(this.key(this.position))
    if (frame) this.draw(frame)
    $("sheet").ariaBusy = !frame
    const wanted = frame ? [...this.neighbours()].find((place) => !this.frames.has(this.key(place))) : this.position
    // One request is open at a time. Only a frame that is needed now may displace one that is not.
    if (!wanted || frame?.failed || (this.asked && (frame || this.asked.urgent))) return
    const already = this.asked?.key === this.key(wanted)
    this.asked = {key: this.key(wanted), urgent: !frame, number: already ? this.asked.number : this.messages}
    if (!already) this.send("request", {...wanted, scene: this.scene.id, size: this.size, urgent: !frame})
  }

  receive(message) {
    if (message.number !== this.asked?.number) return
    const frame = message.drawing ? decode(message, this.palettes) : {failed: true, pictures: [], texts: [], ticks: [], width: 0}
    this.frames.set(this.asked.key, Object.assign(frame, {key: this.asked.key, scene: this.scene.id}))
    if (this.frames.size > KEPT_FRAMES) this.frames.delete(this.frames.keys().next().value)
    // During a drag this frame is already behind the slider, but it is nearer than the one on show.
    if (this.asked.urgent && (frame.key === this.key(this.position) || !this.frames.has(this.key(this.position)))) this.draw(frame)
    this.asked = null
    this.update()
  }

  draw(frame) {
    if (frame === this.shown) return
    this.shown = frame
    this.left = Math.round(Math.max(0, this.size[0] - frame.width) / 2)
    this.plot.x_range.setv({start: -this.left, end: this.size[0] - this.left})
    const {images, texts, ticks} = this.sources
    images.data = columns(
      frame.pictures.map(({colours, box: [x, y, width, height]}) => [colours, x, -y - height, width, height]),
      ["image", "x", "y", "width", "height"],
    )
    texts.data = columns(
      frame.texts.map(([x, y, text, align, upright, strong]) => [x, -y, text, align, upright * Math.PI / 2, strong ? "bold" : "normal"]),
      ["x", "y", "text", "align", "angle", "weight"],
    )
    ticks.data = segments([...frame.ticks, ...frame.pictures.flatMap(({box}) => outline(box))])
    this.pointer?.refresh()
  }
}

function outline([x, y, width, height]) {
  const right = x + width, bottom = y + height
  return [[x, y, right, y], [right, y, right, bottom], [right, bottom, x, bottom], [x, bottom, x, y]]
}

const alike = (one, other) => `${one.axes}` === `${other.axes}`

// A spot is [up, across]: shares of a picture's height and width, from its bottom left corner.
class Pointer {
  event = null
  press = null

  constructor(player) {
    this.player = player
    const sheet = $("sheet")
    sheet.onpointermove = (event) => { this.event = event; this.refresh() }
    sheet.onpointerleave = () => { this.event = this.press = null; this.refresh() }
    sheet.onpointerdown = (event) => { this.event = event; this.press = this.under() }
    sheet.onpointerup = () => this.release()
  }

  get fields() { return this.player.shown?.pictures.filter((picture) => picture.axes) ?? [] }

  outputOf(picture) { return this.fields.findLast((one) => one.row === picture.row) }

  spotIn({box: [x, y, width, height]}) {
    const corner = $("sheet").getBoundingClientRect()
    return [1 - (this.event.clientY - corner.top - y) / height, (this.event.clientX - corner.left - this.player.left - x) / width]
  }

  under() {
    const picture = this.event && this.fields.find((one) => this.spotIn(one).every((share) => share >= 0 && share < 1))
    return picture ? {picture, spot: this.spotIn(picture)} : null
  }

  // The screen turns a longitudinal view, so that its rows (z) run across.
  flipped({axes}, pair) { return axes[1][0] === "z" ? [pair[1], pair[0]] : pair }

  inField(picture, spot) {
    const window = picture.window
    return this.flipped(picture, spot.map((share, n) => window[2 * n] + share * (window[2 * n + 1] - window[2 * n])))
  }

  inPicture(picture, place) {
    const window = picture.window
    return this.flipped(picture, place).map((share, n) => (share - window[2 * n]) / (window[2 * n + 1] - window[2 * n]))
  }

  // The dragged box, grown to the picture's own shape so that a zoom keeps the aspect true.
  selection() {
    const from = this.press.spot, to = this.spotIn(this.press.picture).map((share) => clamp(share, 0, 1))
    const size = Math.max(...from.map((share, n) => Math.abs(to[n] - share)))
    return size < 0.04 ? null : {size, corner: from.map((share, n) => clamp((share + to[n] - size) / 2, 0, 1 - size))}
  }

  release() {
    if (!this.press) return
    const {picture, spot} = this.press, box = this.selection()
    this.press = null
    if (box) this.player.choose({zoom: [...this.inField(picture, box.corner), box.size * (picture.window[1] - picture.window[0])]})
    else if (alike(picture, this.outputOf(picture))) this.player.choose({probe: this.inField(picture, spot), variable: this.outputOf(picture).variable})
  }

  refresh() {
    const hit = this.under(), box = this.press && this.selection(), probe = this.player.scene.probe, lines = []
    for (const picture of this.fields) {
      const [x, y, width, height] = picture.box
      const at = ([up, across]) => [x + across * width, y + (1 - up) * height]
      if (box) {
        const [left, bottom] = at(box.corner)
        lines.push(...outline([left, bottom - box.size * height, box.size * width, box.size * height]))
      } else if (hit && alike(picture, hit.picture)) {
        const [across, down] = at(hit.spot)
        lines.push([x, down, x + width, down], [across, y, across, y + height])
      }
      const spot = probe.length && alike(picture, this.outputOf(picture)) && this.inPicture(picture, probe)
      if (spot && spot.every((share) => share >= 0 && share <= 1)) lines.push(...outline([...at(spot).map((c) => c - 3), 6, 6]))
    }
    const cursor = this.player.sources.cursor
    if (lines.length || cursor.data.x0.length) cursor.data = segments(lines)
    $("readout").hidden = !hit
    if (hit) this.read(hit, this.fields.filter((one) => one.row === hit.picture.row && alike(one, hit.picture)))
  }

  read({picture, spot}, row) {
    const pixel = spot.map((share, n) => Math.floor(share * picture.shape[n]))
    const place = picture.axes.map(([name, low, high], n) => `${name} = ${(low + (pixel[n] + 0.5) * (high - low) / picture.shape[n]).toFixed(2)} mm`)
    const values = row.map((one) => `${one.heading}: ${one.numbers[pixel[0] * one.shape[1] + pixel[1]].toPrecision(5)} ${one.scale[3]}`)
    const note = picture.averaged ? ["Mean of several pixels; zoom in for single ones"] : []
    $("readout").replaceChildren(element("b", place.join(", ")), ...[...values, ...note].map((line) => element("div", line)))
    $("readout").style.left = `${Math.min(this.event.clientX + 16, innerWidth - $("readout").offsetWidth - 8)}px`
    $("readout").style.top = `${this.event.clientY + 16}px`
  }
}

function save({name, content}) {
  const bytes = new Uint8Array(content.buffer, content.byteOffset, content.length)
  const link = element("a", "", {href: URL.createObjectURL(new Blob([bytes])), download: name})
  link.click()
  URL.revokeObjectURL(link.href)
}

let urlTimer = null

// Everything here may hold a user's text, so it is only ever set as text.
function showStatus(text) {
  const status = JSON.parse(text)
  for (const id of ["title", "credit", "message"]) $(id).textContent = status[id]
  $("charts").ariaBusy = status.progress !== null
  $("progress").value = status.progress ?? status.exporting ?? 0
  $("progress").hidden = status.progress === null && status.exporting === null
  $("reset").hidden = !status.closeLook
  $("worst").hidden = status.page !== "skill"
  $("cases").hidden = !status.case
  for (const input of $("cases").querySelectorAll("input")) input.checked = input.value === status.case
  $("legend").replaceChildren(...status.legend.map(([label, colour]) => element("span", label, {style: `--line: ${colour}`})))
  clearTimeout(urlTimer)
  urlTimer = setTimeout(() => history.replaceState(null, "", `?${status.query}`), 150)
}

function onKey(event, player) {
  const target = event.composedPath()[0]
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches?.("input[type=text], input[type=number]")) return
  const [name, change] = {ArrowLeft: ["start", -1], ArrowRight: ["start", 1], ArrowDown: ["step", -1], ArrowUp: ["step", 1]}[event.key] ?? []
  // Up and Down belong to a focused list, and Space to a focused box or button.
  const taken = name === "step" ? "select, input[type=radio]" : "input[type=checkbox], button:focus-visible"
  if (name !== "start" && (!(name || event.key === " ") || target.matches?.(taken))) return
  event.preventDefault()
  if (name) player.move(name, player.scene[name] + change * (event.shiftKey ? 10 : 1))
  else player.play(event.shiftKey ? "step" : "start")
}

export default (parts) => {
  showStatus(parts.channel.status)
  parts.channel.properties.status.change.connect(() => showStatus(parts.channel.status))
  const player = new Player(parts)
  player.pointer = new Pointer(player)
  document.addEventListener("keydown", (event) => onKey(event, player), true)
  $("cases").onchange = (event) => player.choose({case: event.target.value})
  $("reset").onclick = () => player.choose({zoom: [], probe: []})
  $("worst").onclick = () => player.send("worst", null)
  $("theme").onclick = () => {
    const query = new URLSearchParams(JSON.parse(parts.channel.status).query)
    query.set("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark")
    location.search = query
  }
  window.jetviz = player
}
