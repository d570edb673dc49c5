import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { createInterface } from "node:readline";

/** An SMTP server on loopback that keeps the codes which it is sent. */
export class Mailbox {
  readonly codes: string[] = [];

  private readonly server = createServer((socket) => {
    let inMessage = false;
    socket.write("220 ready\r\n");
    createInterface(socket)
      .on("error", () => socket.destroy())
      .on("line", (line) => {
        const code = /^Your code is (\d+)/.exec(line)?.[1];
        if (code) this.codes.push(code);
        if (inMessage && line !== ".") return;
        inMessage = line === "DATA";
        socket.write(inMessage ? "354 go on\r\n" : line === "QUIT" ? "221 bye\r\n" : "250 ok\r\n");
      });
  });

  /** Returns PocketBase's settings for it. */
  async start() {
    await once(this.server.listen(0, "127.0.0.1").unref(), "listening");
    return { enabled: true, host: "127.0.0.1", port: (this.server.address() as AddressInfo).port };
  }

  stop() {
    this.server.close();
  }
}
