// Requests to the server. Each fails with an error whose message is for the user.

export class Ended extends Error {
  message = "steadfit has ended, or cannot be reached. Your project was saved up to the last change that "
    + "it showed. Start steadfit app again, and find the project on its first page.";
}

export async function request(address, options = {}) {
  const response = await fetch(address, options).catch(() => { throw new Ended(); });
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok) return response;
  if (type.includes("json")) throw new Error((await response.json()).message);
  // A page that cannot be shown is answered by the first page, which says why.
  if (response.status === 400) return response;
  if (response.status === 404) throw new Ended(); // a later run has another secret
  throw new Error("That failed unexpectedly. The terminal has the details.");
}

export async function post(address, body, options = {}) {
  return (await request(address, { method: "POST", body, ...options })).json();
}
