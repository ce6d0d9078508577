// Shows why something failed, beside the control that asked for it.
import { Ended } from "./server.js";

const alarm = document.getElementById("alarm");

export async function reporting(control, work) {
  if (control) document.getElementById("refusal")?.remove();
  try {
    await work();
    alarm.hidden = true;
  } catch (error) {
    if (error instanceof Ended || !control?.isConnected) {
      Object.assign(alarm, { textContent: error.message, hidden: false });
      document.body.classList.toggle("ended", error instanceof Ended);
      return;
    }
    const message = Object.assign(document.createElement("div"), {
      id: "refusal", className: "fault", role: "alert", textContent: error.message,
    });
    message.dataset.own = "";
    (control.closest(".spread, .wide") ?? control.closest(".actions, label") ?? control).after(message);
    message.scrollIntoView({ block: "nearest" });
  }
}
