import "./auth.css";
import type { ReactNode } from "react";
import { useTitle } from "@/ui/Page";

/** The frame of the pages shown before sign-in. */
export function AuthCard(props: { title: string; description: string; children: ReactNode }) {
  useTitle(props.title);
  return (
    <main className="auth">
      <p className="auth-brand">
        <img src="/logo.svg" alt="" />
        Talos Manager
      </p>
      <div className="auth-card card stack">
        <div>
          <h1>{props.title}</h1>
          <p className="muted">{props.description}</p>
        </div>
        {props.children}
      </div>
    </main>
  );
}
