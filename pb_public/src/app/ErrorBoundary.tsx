import { Component, type ReactNode } from "react";
import { Failed } from "@/ui/States";

/** Keeps a page that fails to render from blanking the navigation too. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return <Failed error={this.state.error} onRetry={() => location.reload()} />;
  }
}
