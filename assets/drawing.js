// A pad to draw on, in white on black. It sends a PNG after every stroke.
export default function ({ parentElement, setStateValue }) {
  const canvas = parentElement.querySelector("canvas")
  const pen = canvas.getContext("2d")
  const wipe = () => pen.fillRect(0, 0, canvas.width, canvas.height)
  if (!canvas.dataset.ready) {
    canvas.dataset.ready = "yes"
    Object.assign(pen, { fillStyle: "black", strokeStyle: "white", lineWidth: 20, lineCap: "round", lineJoin: "round" })
    wipe()
  }
  const drawTo = (event) => {
    const scale = canvas.width / canvas.clientWidth
    pen.lineTo(event.offsetX * scale, event.offsetY * scale)
    pen.stroke()
    pen.beginPath()
    pen.moveTo(event.offsetX * scale, event.offsetY * scale)
  }
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId)
    pen.beginPath()
    drawTo(event)
  }
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && drawTo(event)
  canvas.onpointerup = () => setStateValue("picture", canvas.toDataURL())
  parentElement.querySelector("button").onclick = () => {
    wipe()
    setStateValue("picture", null)
  }
}
